SELECT input.v * lookup.v AS v FROM input JOIN lookup ON input.k = lookup.k;
