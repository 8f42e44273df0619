"""Tables in the window: the form's look at the data, and predicting for a file."""
