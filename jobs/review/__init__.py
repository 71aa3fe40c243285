"""The reviewer: it gathers what a change is held to, and decides."""
