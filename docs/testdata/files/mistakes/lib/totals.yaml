composites:
  big_totals:
    params:
      over: 1000.0
    outputs: big
    operators:
      totals:
        type: aggregate
        from: in
        by: customer
        select: sum(price * qty) as total
      big:
        type: filter
        from: totals
        where: totl > ${over}
