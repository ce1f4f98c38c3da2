"""Reading maps at given points: grid sampling, deformable attention and deformable convolution."""
