from_conda_forge python3.14 python=3.14
PATH=$cache/python3.14/bin:$PATH PYTHON=python3.14 from_pypi homeassistant homeassistant==2026.12.2
