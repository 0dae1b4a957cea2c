"""This package builds and trains the network. All of it but `recipe` imports TensorFlow."""
