"""The main window, which joins the features: menus, help and crash reports."""
