"""What a person does about refusals: approve one, pause them all, or be told of them."""
