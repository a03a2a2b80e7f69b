CREATE VIEW input AS FROM read_csv('@INPUT@', header = false, columns = {k: 'VARCHAR', v: 'BIGINT'});
CREATE VIEW lookup AS FROM read_csv(parse_dirpath('@INPUT@') || '/table.csv', header = false, columns = {k: 'VARCHAR', v: 'BIGINT'});
