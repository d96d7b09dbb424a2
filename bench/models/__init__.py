"""The models of models.hpp, for the peers."""
