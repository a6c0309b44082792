-- config
-- transaction: true
-- retries: 2

DELETE FROM best_customers;
--job
-- On PostgreSQL, the DELETE does not see the rows of a run that overlaps this one.
INSERT INTO best_customers
SELECT user_id, sum(cents) FROM sales GROUP BY user_id HAVING sum(cents) >= :cents ORDER BY user_id
ON CONFLICT (user_id) DO UPDATE SET cents = excluded.cents;
