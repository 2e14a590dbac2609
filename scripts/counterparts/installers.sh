from_conda_forge python3.15 python=3.15
