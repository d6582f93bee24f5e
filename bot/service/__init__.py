"""What every front end does with an issue: assess it, and publish what the policy allows."""
