"""The browser console. It is made of three kinds of screen, each declared with the policy that guards it.

- A page is a frame. It asks no cell, so it always answers at once.
- A panel is one part of a page. It loads by itself, and again every few seconds.
- A dialog is a form that ends in one call to an app's action.

`screens` serves them and `pages` declares them, one subject to a module. Nothing here writes a model.
"""
