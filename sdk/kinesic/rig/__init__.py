"""Other people's skeletons: which of their bones are the humanoid's, and moving motion to and from them."""
