"""What agents that see images need: frames as bytes, screens, games and convolutional nets."""
