"The commands behind `make export`, `make test` and `make outputs`. They are not installed."
