-- config
-- transaction: true
-- retries: 2

-- This locks the report's row, so runs that overlap take turns.
INSERT INTO reports VALUES ('best_customers', CURRENT_TIMESTAMP)
ON CONFLICT (name) DO UPDATE SET made_at = excluded.made_at;
--job
DELETE FROM best_customers;
--job
INSERT INTO best_customers
SELECT user_id, sum(cents) FROM sales GROUP BY user_id HAVING sum(cents) >= :cents;
