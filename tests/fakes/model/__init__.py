"""The one fake of the model's API. `server.FakeModel` shows how to use it."""
