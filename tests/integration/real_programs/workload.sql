PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
PRAGMA cache_size = 50;
PRAGMA foreign_keys = ON;

CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE, region INT);
CREATE TABLE sale(
  id INTEGER PRIMARY KEY,
  customer INT REFERENCES customer ON DELETE CASCADE,
  amount REAL CHECK (amount >= 0),
  day TEXT,
  note BLOB
);
CREATE TABLE audit(sale INT, change REAL, PRIMARY KEY (sale, change)) WITHOUT ROWID;
CREATE TRIGGER log AFTER UPDATE OF amount ON sale BEGIN
  INSERT OR IGNORE INTO audit VALUES (old.id, new.amount - old.amount);
END;
CREATE VIEW random(i, x) AS
  WITH RECURSIVE r(i, x) AS (
    SELECT 1, 12345 UNION ALL
    SELECT i + 1, (x * 1103515245 + 12345) % 2147483648 FROM r WHERE i < 30000
  ) SELECT * FROM r;

BEGIN;
INSERT INTO customer SELECT i, printf('Customer %x-%05d', x, i), x / 7 % 13 FROM random LIMIT 1000;
INSERT INTO sale
  SELECT i, 1 + x / 11 % 1000, x % 100000 / 7.0, date('2020-01-01', (x / 3 % 1500) || ' days'),
         zeroblob(x % 97)
  FROM random;
COMMIT;
CREATE INDEX by_customer ON sale(customer, day DESC);
CREATE INDEX large ON sale(round(amount)) WHERE amount > 10000;
ANALYZE;

SELECT region, count(*), sum(amount), avg(amount), min(day), max(length(note))
  FROM sale JOIN customer ON customer.id = sale.customer GROUP BY region ORDER BY 3 DESC;
SELECT name, rank() OVER (ORDER BY total DESC), total - lag(total) OVER (ORDER BY total DESC)
  FROM (SELECT customer, total(amount) AS total FROM sale GROUP BY 1)
  JOIN customer ON id = customer ORDER BY 2 LIMIT 20;
SELECT strftime('%Y-%m', day) AS month, count(DISTINCT customer), printf('%,.3f', sum(amount))
  FROM sale GROUP BY month HAVING count(*) > 600;
SELECT count(*) FROM customer WHERE name LIKE '%A_-%' AND name NOT GLOB '*[0-3]7'
  AND EXISTS (SELECT 1 FROM sale WHERE customer = customer.id AND amount < 500);

SAVEPOINT trial;
DELETE FROM customer WHERE region < 6;
SELECT count(*) FROM sale;
ROLLBACK TO trial;
RELEASE trial;
UPDATE sale SET amount = amount * 1.0625, note = NULL WHERE id % 5 = 0;
DELETE FROM customer WHERE id % 7 = 0;
INSERT INTO customer VALUES (1, 'x', 0) ON CONFLICT (id) DO UPDATE SET region = -1 RETURNING *;
SELECT count(*), sum(change) FROM audit;

SELECT 9223372036854775807 + 1, -9223372036854775808 / -1, 7 % -3, 1 << 63, 1e308 * 10, 0.1 + 0.2;
SELECT CAST('1.2345678901234567e-300' AS REAL), CAST(1e18 AS INT), quote(x'00ff'), hex('é€');
SELECT sqrt(2), ln(10), pow(1.5, 40), atan2(1, 3), julianday('1969-07-20 20:17:40');
SELECT json_group_array(json_object('id', id, 'amount', amount)) FROM sale WHERE id < 9;
SELECT fullkey, atom FROM json_tree(jsonb_set('{"a":[1,2.5,{"b":null}]}', '$.c', 'text'));

CREATE VIRTUAL TABLE words USING fts5(text, tokenize = porter);
INSERT INTO words SELECT name || ' buying in region r' || region FROM customer;
SELECT rowid, bm25(words), highlight(words, 0, '[', ']') FROM words('buys AND r3') LIMIT 5;
CREATE VIRTUAL TABLE boxes USING rtree(id, left, right, bottom, top);
INSERT INTO boxes SELECT i, x % 1000, x % 1000 + 9.5, x / 999 % 1000, x / 999 % 1000 + 4
  FROM random LIMIT 3000;
SELECT count(*), sum(id) FROM boxes WHERE left < 300 AND right > 200 AND top > 500;

VACUUM;
PRAGMA integrity_check;
PRAGMA page_count;
SELECT 'done';
