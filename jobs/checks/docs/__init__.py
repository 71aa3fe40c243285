"""Check 1: do the docs still match the code?"""
