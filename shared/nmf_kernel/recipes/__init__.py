"""The methods. Each is a short recipe: a `Method` subclass in a module of this folder."""
