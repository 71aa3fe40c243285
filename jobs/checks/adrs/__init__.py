"""Check 2: are the architecture decision records in step?"""
