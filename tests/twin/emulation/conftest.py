from tests.lab.fixtures import start_lab as start_lab
