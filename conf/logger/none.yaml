# Name any logger with logger._target_=my.Logger. It gets the child's folder as save_dir.
{}
