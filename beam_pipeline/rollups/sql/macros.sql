-- The UTC month, by way of plain timestamps, which are many times quicker than zoned ones.
create or replace macro month_of(moment) as
make_timestamptz(epoch_us(date_trunc('month', make_timestamp(epoch_us(moment)))));

-- One review's verdict on a thing, from all that it says about it.
create or replace macro verdict(polarity) as
case
    when bool_or(polarity = 'positive') and bool_or(polarity = 'negative') then 'mixed'
    when bool_or(polarity = 'positive') then 'positive'
    when bool_or(polarity = 'negative') then 'negative'
    else 'neutral'
end;

create or replace macro complains(polarity) as polarity in ('negative', 'mixed');

create or replace macro praises(polarity) as polarity in ('positive', 'mixed');

-- An end (`side` is -1 or 1) of the 95% interval for (positive - negative) / n. One made-up
-- review on each side keeps it honest at small counts (Bonett and Price).
create or replace macro net_bound(positive, negative, n, side) as
greatest(-1, least(1,
    (positive - negative) / (n + 2) + side * 1.96 * sqrt(
        ((positive + negative + 2) / (n + 2) - ((positive - negative) / (n + 2)) ^ 2) / (n + 2)
    )
));

create or replace macro log_choose(n, k) as lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

-- The hypergeometric tail where a of n is the greater share. Its terms fall ever faster, so a
-- geometric series bounds it from above, and closely wherever it is small.
create or replace macro upper_tail(a, n, b, m) as
exp(log_choose(n, a) + log_choose(m, b) - log_choose(n + m, a + b))
    / (1 - (n - a) / (a + 1) * b / (m - b + 1));

-- Fisher's exact test of a in n against b in m, two-sided.
create or replace macro fisher_p(a, n, b, m) as
least(1, 2 * if(a / n > b / m, upper_tail(a, n, b, m), upper_tail(b, m, a, n)));

-- The normal deviate with this much above it (Abramowitz and Stegun, 26.2.22).
create or replace macro normal_cutoff(tail) as
sqrt(-2 * ln(tail)) - (2.30753 + 0.27061 * sqrt(-2 * ln(tail)))
    / (1 + 0.99229 * sqrt(-2 * ln(tail)) - 0.08962 * ln(tail));

-- Student's t that matches the normal deviate z, for three or more degrees of freedom.
create or replace macro t_cutoff(z, freedom) as
sqrt(freedom * (exp(z * z * (freedom - 1.5) / (freedom - 1) ^ 2) - 1));
