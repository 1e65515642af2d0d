-- One row per cluster or dwarf galaxy, and model. Key: source, name, model.
SELECT name, source, model, * EXCLUDE (name, source, model) FROM annotated_objects
