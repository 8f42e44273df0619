"""The Curves tab: live charts of one run or several."""
