"""Table Schemas that --schema takes by name. A file that ends in .schema.json is a JSON Schema instead."""
