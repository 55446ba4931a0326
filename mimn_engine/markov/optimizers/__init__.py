"""Optimizers: generators that take a start and yield a snapshot for each iteration, from 1 on."""
