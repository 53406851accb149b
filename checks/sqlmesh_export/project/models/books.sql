MODEL (name desk.books, kind SEED (path '../seeds/books.csv'));
