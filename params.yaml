data: cleveland
