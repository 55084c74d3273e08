from soop._cli.main import run

run()
