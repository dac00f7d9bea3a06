"""What `teal check` tries a plug-in on."""
