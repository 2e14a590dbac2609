from_pypi twilio twilio==9.14.1
