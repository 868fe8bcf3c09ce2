"""Each encoder has a file here, with the settings that build it, and a line in `nets.settings.ENCODERS`."""
