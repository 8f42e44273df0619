"""The shell around the views: menus, toolbar, pages and status bar."""
