"""This package builds and trains the network. Every module but `recipe` imports TensorFlow."""
