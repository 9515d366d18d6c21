CREATE TABLE products (sku TEXT PRIMARY KEY, name TEXT NOT NULL, cents INTEGER NOT NULL);
INSERT INTO products VALUES ('k1', 'Kettle', 2450), ('m4', 'Mug', 600), ('t2', 'Teapot', 1800);
