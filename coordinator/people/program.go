package people

// AdmitProgram gives an owner's rights to an account that no human writes from, such as
// the HTTP API's. It gets no alerts. AdmitProgram must be called before messages arrive.
func (d *Directory) AdmitProgram(account string) { d.roles[account] = Owner }
