CREATE TYPE pair AS (x integer, y integer);
CREATE TABLE t (a integer, b integer, c text, s pair, xs integer[], ps pair[], j jsonb, doc xml);
CREATE TABLE u (a integer, d integer, e text, CONSTRAINT u_key PRIMARY KEY (a));
CREATE TABLE v (d integer PRIMARY KEY, f integer);
