"""What a chapter shows beside its figures: listings, tables, signposts and the plots' style."""
