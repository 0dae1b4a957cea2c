"""Card images: drawing them, denoising them, and the network that reads them."""
