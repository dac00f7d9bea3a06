"""Takes a request through the pipeline, with the plug-ins and passes that a user adds."""
