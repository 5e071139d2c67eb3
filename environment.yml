name: context-engineering
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - anywidget>=0.9.18
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyter_core>=5.1
  - jupyterlab>=4.2
  - markdown-it-py>=3
  - matplotlib-base>=3.8
  - nbclient>=0.10
  - nbformat>=5.10
  - nbgrader>=0.9.5,<0.10
  - numpy>=1.26
  - packaging>=23.2
  - pillow>=10
  - psutil>=5.9
  - pytest>=8
  - python-dateutil>=2.8.2
  - pyyaml>=6
  - rich>=14.2
  - sqlalchemy>=2.0.36,<2.2  # 2.1 warns that a later release will refuse nbgrader 0.9.5's tables.
  - tiktoken>=0.12
  - traitlets>=5.13
  - typer>=0.15
  - pip
  - pip:
      # The extras are the Anthropic and OpenAI SDKs, and Dask for `course grade --scheduler`.
      - -e .[cluster,providers]
      # For the tests.
      - hypothesis>=6.177
      - mutmut>=3.10
      - pytest-xdist>=3.9
