"""What the model is told: one Markdown file a task, in a folder for each part of the product."""
