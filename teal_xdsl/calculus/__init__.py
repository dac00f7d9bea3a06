"""Reverse-mode gradients of programs of terms."""
