"""Check 5: are the success metrics met?"""
