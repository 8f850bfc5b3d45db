"""The book's pages and notebooks in another language, made from the English and the catalogues."""
