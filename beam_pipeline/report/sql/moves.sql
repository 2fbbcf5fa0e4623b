select
    *,
    month + interval 1 month as until,
    month - interval 6 months as baseline_start,
    (
        select list({'period': period, 'total': total, 'count': count} order by period)
        from move_points
        where move = shown_moves.move
    ) as points
from shown_moves
order by month desc, move
