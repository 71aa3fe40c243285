"""What a review is given: the request, the policy, the change, and the commands and criteria that apply."""
