"""The store, under kills, a full disk, other processes and damage."""
