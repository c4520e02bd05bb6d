"""A station's SQLite file. `writer.Store` fills it, and `reader.StoreReader` answers questions of it."""
